'use strict';
const fs = require('node:fs');

let beats = 0;
const beat = () => fs.writeFileSync(`${process.argv[2]}/beat-${beats++}`, ''); // @write kills
[1, 2].forEach(beat);
setInterval(() => {}, 1000);
console.log('ready');
