format: jb-book
root: book/intro
parts:
  - caption: Try it
    chapters:
      - file: notebooks/playground
  - caption: Motion
    chapters:
      - file: notebooks/motion-as-data
      - file: notebooks/bring-your-own-rig
  - caption: Styles from a few steps
    chapters:
      - file: notebooks/phase-splines
      - file: notebooks/residual-adapters
      - file: notebooks/cp-compression
  - caption: Filling gaps
    chapters:
      - file: notebooks/any-length
  - caption: Performing as a character
    chapters:
      - file: notebooks/context-matching
  - caption: Into a game
    chapters:
      - file: notebooks/real-time
  - caption: Reference
    chapters:
      - file: book/walking
      - file: book/formats
      - file: book/rigs
      - file: book/transitions
      - file: book/characters
      - file: book/data
      - file: book/training
      - file: book/viewer
      - file: book/graphs
      - file: book/benchmarks
      - file: book/architecture
