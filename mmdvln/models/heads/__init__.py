"""``MultiMarkupHead``, and what the paper's heads in :mod:`mmdvln.dvln` are made of."""
