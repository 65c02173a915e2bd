import { afterEach, beforeEach, test } from 'vitest';
import shapes from './shapes.cjs';

shapes.declare(test, beforeEach, afterEach);
