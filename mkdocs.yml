site_name: rlxops
site_dir: build/site
# The hook brings in the pages outside docs/, and takes the navigation from the README.
hooks: [scripts/site_pages.py]
use_directory_urls: false
strict: true
validation:
  anchors: warn
  unrecognized_links: warn
