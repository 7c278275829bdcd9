version: 2
prefix: toy
package: toy_tables
languages: [c, glsl]
