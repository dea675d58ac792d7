"""`python -m tokenless_cli`."""

from tokenless_cli.entry import main

raise SystemExit(main())
