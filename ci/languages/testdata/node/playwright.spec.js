const { test } = require('@playwright/test');

require('./shapes.cjs').declare(test, test.beforeEach, test.afterEach);
