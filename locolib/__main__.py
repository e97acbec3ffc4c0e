"""`python -m locolib`."""

from locolib.cli import main

raise SystemExit(main())
