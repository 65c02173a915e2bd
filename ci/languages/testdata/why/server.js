// A child that shuts down in good order, once it has set its handler.
'use strict';
process.on('SIGTERM', () => process.exit(0));
setInterval(() => {}, 1000);
console.log('ready');
