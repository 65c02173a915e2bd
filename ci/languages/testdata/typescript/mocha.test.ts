import { declare } from './store';

declare(it);
