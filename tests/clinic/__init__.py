"""Jobs with one known cause each, their healthy twins, and what memprof says of them. See docs/clinic.md."""
