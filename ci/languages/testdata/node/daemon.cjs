'use strict';
const fs = require('node:fs');

let beats = 0;
const beat = () => fs.writeFileSync(`${process.argv[2]}/beat-${beats++}`, ''); // @write kills
[1, 2].forEach(beat);
setInterval(() => {}, 1000);
process.on('SIGTERM', () => {
  console.log('stopped');
  setInterval(() => fs.existsSync(process.argv[2]) || process.exit(), 10);
});
console.log('ready');
