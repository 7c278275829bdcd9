version: 1
prefix: toy
package: toy_tables
languages: [c, opencl]
