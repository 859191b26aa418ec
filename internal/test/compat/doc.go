// Package compat tests that what an earlier version stored still opens and serves
// the same. It has no code but its tests.
//
// Each folder testdata/v* is a sample: a SQLite file, a PostgreSQL dump and a
// manifest that one version wrote, and what that version answered. Once released,
// a sample is never rewritten. When a format grows, add the new thing to
// testdata/source, raise newest, and run ".ci/run record-sample".
package compat
