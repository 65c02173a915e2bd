import { describe, test } from 'node:test';
import { declare } from './store';

describe('store', { concurrency: true }, () => declare(test));
