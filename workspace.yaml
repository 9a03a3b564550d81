load_from:
  - python_module:
      module_name: kobo_assets.definitions
      location_name: kobo
