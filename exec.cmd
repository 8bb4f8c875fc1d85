@rem npm scripts start with `exec` so that a signal sent to npm reaches Node, not a shell in between.
@rem This stands in for it on Windows.
@%*
