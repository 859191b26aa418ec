// Package browser tests the Portal in headless Chromium. A test fails if a page
// logs an error or breaks its Content Security Policy.
//
// Set $MCPGOV_TEST_DATABASE to "postgres" to run them on PostgreSQL, and
// $MCPGOV_SCREENSHOTS to a folder to have pictures of the screens saved there.
package browser
