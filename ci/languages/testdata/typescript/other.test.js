it('gives the runner a second file, and so a reason for workers', () => {});
