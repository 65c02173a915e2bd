import { test } from 'bun:test';
import { declare } from './store';

declare(test.concurrent);
