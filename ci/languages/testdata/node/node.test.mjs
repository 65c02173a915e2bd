import { afterEach, beforeEach, test } from 'node:test';
import shapes from './shapes.cjs';

shapes.declare(test, beforeEach, afterEach);
