repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        language: python
        additional_dependencies: [ruff==0.17.8]
        entry: ruff check --fix --force-exclude
        types_or: [python, pyi, jupyter]
      - id: ruff-format
        name: ruff format
        language: python
        additional_dependencies: [ruff==0.17.8]
        entry: ruff format --force-exclude
        types_or: [python, pyi, jupyter]
      - id: biome-check
        name: biome check
        language: node
        additional_dependencies: ["@biomejs/biome@2.6.12"]
        entry: biome check --write --error-on-warnings --no-errors-on-unmatched
        types: [javascript]
