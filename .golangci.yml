version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, gocyclo, intrange, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    gocyclo:
      min-complexity: 22
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
