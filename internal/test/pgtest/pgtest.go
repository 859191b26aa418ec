// Package pgtest gives each test a PostgreSQL database of its own, on the server
// whose URL is in $MCPGOV_TEST_POSTGRES.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
)

const variable = "MCPGOV_TEST_POSTGRES"

// URL creates an empty database, which is dropped when the test ends, and returns
// its URL. With no server it skips the test or, under $CI, fails it.
func URL(t testing.TB) string {
	t.Helper()
	server := os.Getenv(variable)
	if server == "" {
		Missing(t, "set $"+variable+" to the URL of a PostgreSQL server on which tests may create databases")
	}
	u, err := url.Parse(server)
	require.True(t, err == nil && strings.HasPrefix(u.Scheme, "postgres"), "$%s must be a postgres:// URL", variable)

	name := "mcpgov_test_" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE DATABASE "+name+" TEMPLATE template0")
	t.Cleanup(func() { execute(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	u.Path = "/" + name
	return u.String()
}

// Missing skips a test that lacks something or, under $CI, fails it.
func Missing(t testing.TB, remedy string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(remedy)
	}
	t.Skip(remedy)
}

func execute(t testing.TB, server, statement string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, server)
	require.NoError(t, err)
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	require.NoError(t, err)
}
