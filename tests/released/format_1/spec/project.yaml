version: 1
prefix: old
package: old_tables
languages: [c]
