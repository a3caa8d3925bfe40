"""What every other folder uses: arrays, labels, errors, compiling and progress."""
