"""Export through MMDeploy. It needs the ``deploy`` extra; ``export.export`` is the way in."""

import mmdvln.host  # noqa: F401  # before MMDeploy imports MMPose and MMDetection
