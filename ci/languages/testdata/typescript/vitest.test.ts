import { test } from 'vitest';
import { declare } from './store';

declare(test.concurrent);
