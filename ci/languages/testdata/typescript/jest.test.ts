import { declare } from './store';

declare(test.concurrent);
