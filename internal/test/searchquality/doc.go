// Package searchquality holds no code but tests. They measure search_tools through
// a gateway, on real API descriptions and the frozen queries in testdata.
package searchquality
