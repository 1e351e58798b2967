site_name: sosproof
site_description: Search for sum-of-squares certificates, verify them exactly, and run their algorithms on data.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            members_order: source
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            filters: ["!^_"]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - Proving:
      - proving.md
      - optimization.md
      - proof-scripts.md
      - lecture.md
      - testing.md
  - Prototyping:
      - prototyping.md
      - sos-programs.md
      - row-programs.md
      - pseudo-expectations.md
      - solvers.md
      - gallery.md
  - Data:
      - hypercontractivity.md
      - regression.md
      - guarantee.md
      - completion.md
      - dask.md
  - In and out:
      - command-line.md
      - tables.md
      - exports.md
      - pictures.md
  - Reference:
      - api.md
      - trust.md
      - limits.md
      - figures.md
      - format.md
      - format-data.md
      - format-completion.md
      - contributing.md
