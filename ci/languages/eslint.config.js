// ci/lint copies this file, and the code to check, to where the tools are installed.
const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: 'error', 'prefer-const': 'error', 'max-len': ['error', { code: 120 }] },
  },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
  { files: ['**/*.test.js'], languageOptions: { globals: globals.jest } },
];
