//go:build unix

package main

import (
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

const ledgerMasterKey = "a-master-key-that-only-this-test-has"

// onBothDatabases runs a test with a new database's -db, and a function that connects to it.
func onBothDatabases(t *testing.T, test func(t *testing.T, db string, connect func() *sql.DB)) {
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		path := filepath.Join(t.TempDir(), "mcpgov.db")
		test(t, path, func() *sql.DB { return openDatabase(t, path) })
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		url := pgtest.URL(t)
		test(t, url, func() *sql.DB {
			db, err := sql.Open("pgx", url)
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, db.Close()) })
			db.SetMaxOpenConns(1)
			_, err = db.Exec(`SET search_path = mcpgov`)
			require.NoError(t, err)
			return db
		})
	})
}

// verifyLog exports the tenant's log from a server and verifies it, as a user does.
func verifyLog(server *command, flags ...string) (export string, verify *command) {
	t := server.t
	t.Helper()
	env := variables{"MCPGOV_ADMIN_TOKEN": adminToken}
	key, exported := execute(t, env, "audit", "key", "-url", server.url), execute(t, env, "audit", "export", "-url", server.url, "acme")
	require.Zero(t, key.code+exported.code, key.stderr.String()+exported.stderr.String())
	file := write(t, filepath.Join(t.TempDir(), "acme.ndjson"), exported.stdout.String())
	return exported.stdout.String(), execute(t, nil, append([]string{"audit", "verify", "-key", key.stdout.String(), file}, flags...)...)
}

var executionIDPattern = regexp.MustCompile(`"executionId":"([^"]+)"`)

func TestThreeReplicasUnderLoadAndKillsKeepOneWholeLog(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db string, _ func() *sql.DB) {
		config := project(t, newAPI(t, func() {}))
		var replicas [3]atomic.Pointer[command]
		var all []*command
		kills := map[*command]func(){}
		replace := func(i int) {
			c, kill := spawnWith(t, []string{masterKeyVariable + "=" + ledgerMasterKey}, "-db", db, "-config", config)
			replicas[i].Store(c.ready())
			all, kills[c] = append(all, c), kill
		}
		for i := range replicas {
			replace(i)
		}
		key := all[0].newKey()

		var answered sync.Map
		var stopping atomic.Bool
		var load sync.WaitGroup
		stop := func() { stopping.Store(true); load.Wait() }
		defer stop()
		for i := range replicas {
			load.Go(func() {
				for n := 0; !stopping.Load(); n++ {
					time.Sleep(time.Millisecond)
					c := replicas[i].Load()
					if c == nil { // It is down, and another test may have its port.
						continue
					}
					if id := executionIDPattern.FindStringSubmatch(c.ping(key).body); id != nil {
						answered.Store(id[1], true)
					}
					if n%50 == 0 {
						c.api(adminToken, "PUT", fmt.Sprintf("/tenants/acme/clients/c%d-%d", i, n), `{}`)
					}
				}
			})
		}
		seals := func(i int) int { return strings.Count(replicas[i].Load().stderr.String(), "checkpoint=") }
		logs := func() (text string) {
			for _, c := range all {
				text += c.stderr.String() + "\n"
			}
			return text
		}
		checkpoints := func() string { return write(t, filepath.Join(t.TempDir(), "gateway.log"), logs()) }
		for range 2 {
			before, sealer := []int{seals(0), seals(1), seals(2)}, -1
			require.Eventually(t, func() bool {
				sealer = slices.IndexFunc([]int{0, 1, 2}, func(i int) bool { return seals(i) > before[i] })
				return sealer >= 0
			}, time.Minute, 5*time.Millisecond, "a replica seals by itself")
			kills[replicas[sealer].Swap(nil)]()
			replace(sealer)
			_, verify := verifyLog(replicas[sealer].Load(), "-checkpoint", checkpoints())
			require.Zero(t, verify.code, verify.stdout.String()+verify.stderr.String())
		}
		stop()

		export, verify := verifyLog(replicas[0].Load(), "-checkpoint", checkpoints())
		require.Zero(t, verify.code, verify.stdout.String()+verify.stderr.String())
		for _, id := range executionIDPattern.FindAllStringSubmatch(export, -1) {
			answered.Delete(id[1])
		}
		// A call waits only so long for a slow database. Its record is then in the gateway's log.
		for _, id := range regexp.MustCompile(`waiting for the store.* executionId=(\S+)`).FindAllStringSubmatch(logs(), -1) {
			answered.Delete(id[1])
		}
		for id := range answered.Range {
			assert.Fail(t, "an answered call is not in the export", id)
		}
		t.Log(verify.stdout.String())
	})
}

func TestVerifyNamesEachKindOfTamperingWithTheDatabase(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db string, connect func() *sql.DB) {
		env := withTokens()
		env[masterKeyVariable] = ledgerMasterKey
		server := start(t, env, "-db", db, "-config", project(t, newAPI(t, func() {})))
		key := server.newKey()
		var ids []string
		for range 5 {
			ids = append(ids, executionIDPattern.FindStringSubmatch(server.ping(key).body)[1])
		}
		_, verify := verifyLog(server)
		require.Zero(t, verify.code, verify.stderr.String())
		assert.Contains(t, verify.stdout.String(), "Verified: 5 records")
		assert.Contains(t, server.send("GET", "/admin/audit", "", "Authorization", "Bearer "+securityToken).body, "Last sealed ")

		// Each is earlier in the log than the one before, and so is the first to be named.
		const change = ` WHERE kind = 'change' AND id = '7ffffffffffffff%c7ffffffe'`
		tables := connect()
		for _, c := range []struct{ statement, named string }{
			{`DELETE FROM mcpgov_documents` + fmt.Sprintf(change, 'd'), "a change of revision 2 was removed"},
			{`UPDATE mcpgov_documents SET data = (SELECT data FROM mcpgov_documents WHERE kind = 'client')` + fmt.Sprintf(change, 'e'), "a change of revision 1 was edited"},
			{`CREATE TABLE copied AS SELECT * FROM mcpgov_audit WHERE execution_id = '` + ids[4] + `';
				UPDATE copied SET execution_id = 'forged'; INSERT INTO mcpgov_audit SELECT * FROM copied`, "record forged was inserted"},
			{`DELETE FROM mcpgov_audit WHERE execution_id = '` + ids[4] + `'`, "record " + ids[4] + " was removed"},
			{`UPDATE mcpgov_audit SET time_ns = 1 WHERE execution_id = '` + ids[3] + `'`, "record " + ids[3] + " was edited"},
			{`UPDATE mcpgov_audit SET outcome = 'unknown' WHERE execution_id = '` + ids[2] + `'`, "record " + ids[2] + " was edited"},
			{`UPDATE mcpgov_audit SET client = 'another' WHERE execution_id = '` + ids[1] + `'`, "record " + ids[1] + " was edited"},
			{`UPDATE mcpgov_audit SET execution_id = 'renamed' WHERE execution_id = '` + ids[0] + `'`, "record " + ids[0] + " was removed"},
		} {
			_, err := tables.Exec(c.statement)
			require.NoError(t, err, c.statement)
			_, verify := verifyLog(server)
			assert.Equal(t, 1, verify.code, c.statement)
			assert.Contains(t, verify.stderr.String(), c.named, verify.stdout.String())
		}
	})
}

func TestAnEarlierCheckpointShowsARestoreOfTheDatabase(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db string, connect func() *sql.DB) {
		env, config := withTokens(), project(t, newAPI(t, func() {}))
		env[masterKeyVariable] = ledgerMasterKey
		server := start(t, env, "-db", db, "-config", config)
		key, tables := server.newKey(), connect()
		each := func(statement string) {
			require.Zero(t, server.stop())
			for _, table := range []string{"audit", "audit_queue", "audit_segments", "positions", "state"} {
				_, err := tables.Exec(strings.ReplaceAll(statement, "@", "mcpgov_"+table))
				require.NoError(t, err)
			}
		}
		server.ping(key)
		each(`CREATE TABLE saved_@ AS SELECT * FROM @`)
		server = start(t, env, "-db", db)
		server.ping(key)
		verifyLog(server) // An export seals, however long that takes.
		each(`DELETE FROM @; INSERT INTO @ SELECT * FROM saved_@`)
		checkpoint := regexp.MustCompile(`(?s).*checkpoint=(\S+)`).FindStringSubmatch(server.stderr.String())[1]

		server = start(t, env, "-db", db)
		_, verify := verifyLog(server)
		assert.Zero(t, verify.code, "by itself, a restored log is whole")
		_, verify = verifyLog(server, "-checkpoint", checkpoint)
		assert.Contains(t, verify.stderr.String(), "its tail was cut off, or it was restored")
		server.ping(key)
		_, verify = verifyLog(server, "-checkpoint", checkpoint)
		assert.Contains(t, verify.stderr.String(), "it was restored or rewritten")
		assert.Equal(t, 1, verify.code)
	})
}

func TestAnExportThatLacksItsEndFailsTheCommand(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"ledger":"begin"}`+"\n"+`{"executionId":"1"}`+"\n")
	}))
	defer proxy.Close()
	failed := execute(t, withTokens(), "audit", "export", "-url", proxy.URL, "acme")
	assert.Equal(t, 1, failed.code)
	assert.Contains(t, failed.stderr.String(), "broke off")
}

func TestVerifyRefusesACheckpointFileWithNoneInIt(t *testing.T) {
	_, verify := verifyLog(start(t, withTokens(), "-db", "memory", "-config", project(t, newAPI(t, func() {}))), "-checkpoint", manifestFile(t, "tenant: acme"))
	assert.Equal(t, 1, verify.code)
	assert.Contains(t, verify.stderr.String(), "holds no checkpoint")
}
