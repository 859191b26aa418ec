package postgres_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

// pgbouncer puts a pooler in transaction mode before a database, and returns its URL.
func pgbouncer(t *testing.T, url string, servers int) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		pgtest.Missing(t, "put pgbouncer on PATH")
	}
	db, err := pgx.ParseConfig(url)
	require.NoError(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().(*net.TCPAddr)
	require.NoError(t, free.Close())

	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", db.Host, db.Port, db.Database, db.User)
	if db.Password != "" {
		target += " password='" + db.Password + "'"
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `[databases]
pooled = %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
`, target, address.Port, servers), 0o600))

	args := []string{"--quiet", file}
	if os.Geteuid() == 0 {
		args = append([]string{"--user=nobody"}, args...)
	}
	cmd := exec.Command(program, args...)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	await(t, func() bool {
		conn, err := net.Dial("tcp", address.String())
		return err == nil && conn.Close() == nil
	})
	return fmt.Sprintf("postgres://any@%s/pooled?sslmode=disable", address)
}

func TestKeepsBothContractsThroughPgBouncer(t *testing.T) {
	t.Parallel()
	url := pgbouncer(t, pgtest.URL(t), 3)
	startTogether(t, connect(t, url))
	runSuites(t, replicas(t, url))
}

func TestLeavesNothingOnAPoolersConnection(t *testing.T) {
	t.Parallel()
	pool := connect(t, pgbouncer(t, pgtest.URL(t), 1))
	s := open(t, pool, "gov")
	acquired := pool.Stat().AcquireCount()
	heard, ended := watch(t, s)
	await(t, func() bool { stat := pool.Stat(); return stat.AcquireCount() > acquired && stat.AcquiredConns() == 0 })
	for name, call := range calls(s) {
		require.NoError(t, call(t.Context()), name)
	}
	assert.Equal(t, "acme", receive(t, heard), "its own commits")
	assert.Empty(t, ended)

	for _, state := range []string{
		`pg_listening_channels()`,
		`pg_prepared_statements`,
		`pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()`,
		`pg_settings WHERE source = 'session' AND name IN ('search_path', 'idle_in_transaction_session_timeout', 'lock_timeout')`,
	} {
		assert.Zero(t, count(t, pool, state), state)
	}
}
