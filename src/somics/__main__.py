"""`python -m somics`."""

from somics.cli import main

raise SystemExit(main())
