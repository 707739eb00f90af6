# conda-forge's TensorFlow is too old for the course, so only Python comes from there.
name: cs294
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - -e .
      - hatchling>=1.27,<2
      - hypothesis>=6.130,<7
