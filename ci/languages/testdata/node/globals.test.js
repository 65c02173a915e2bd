require('./shapes.cjs').declare(it, beforeEach, afterEach);
