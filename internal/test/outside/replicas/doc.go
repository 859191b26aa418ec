// Package replicas tests what the example gateway promises when there are several
// of it, when it is killed, when its database goes away, and when clients ask for
// more memory than it may have. It runs real processes, and knows them only by
// their flags and their HTTP interfaces.
//
// The counts are small unless the flag -full is given. Tests on PostgreSQL need
// $MCPGOV_TEST_POSTGRES to name a server that takes TCP connections without TLS.
package replicas
