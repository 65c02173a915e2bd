import { test } from '@playwright/test';
import { declare } from './store';

test.describe.configure({ mode: 'parallel' });
declare(test);
