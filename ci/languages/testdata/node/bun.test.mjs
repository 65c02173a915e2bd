import { afterEach, beforeEach, test } from 'bun:test';
import shapes from './shapes.cjs';

shapes.declare(test, beforeEach, afterEach);
