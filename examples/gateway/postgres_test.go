package main

import (
	"cmp"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
)

func TestReplicasThatStartTogetherAllComeUpAndShareEverything(t *testing.T) {
	db, config := pgtest.URL(t), project(t, newAPI(t, func() {}))
	var replicas []*command
	for range 4 {
		replicas = append(replicas, launch(t, withTokens(), "-listen", "127.0.0.1:0", "-db", db, "-config", config))
	}
	key := replicas[0].ready().newKey()
	var logs strings.Builder
	for _, replica := range replicas {
		assert.Equal(t, "ok\n", replica.ready().send("GET", "/readyz", "").body)
		assert.Contains(t, replica.ping(key).body, "pong")
		logs.WriteString(replica.stderr.String())
	}
	assert.Equal(t, len(replicas)-1, strings.Count(logs.String(), "changes=0"), "one of them applied the manifest")
	assert.Len(t, items[named](replicas[0], securityToken, "/tenants/acme/audit"), len(replicas))
	for _, replica := range replicas {
		assert.Equal(t, 0, replica.stop(), replica.stderr.String())
	}
}

func TestSchemasKeepGatewaysApart(t *testing.T) {
	db := pgtest.URL(t)
	start(t, withTokens(), "-db", db, "-db-schema", "Team A", "-config", manifestFile(t, "tenant: acme\nclients: [{name: helpdesk}]\n"))
	assert.Len(t, items[named](start(t, withTokens(), "-db", db, "-db-schema", "Team A"), viewerToken, "/tenants/acme/clients"), 1)
	assert.Empty(t, items[named](start(t, withTokens(), "-db", db), viewerToken, "/tenants/acme/clients"))
}

func TestThePGVariablesCompleteTheURL(t *testing.T) {
	db := pgtest.URL(t)
	start(t, withTokens(), "-db", db, "-config", manifestFile(t, "tenant: acme\nclients: [{name: helpdesk}]\n"))
	config, err := pgx.ParseConfig(db)
	require.NoError(t, err)
	for name, value := range (variables{
		"PGHOST": config.Host, "PGPORT": strconv.Itoa(int(config.Port)), "PGDATABASE": config.Database, "PGUSER": config.User, "PGPASSWORD": config.Password,
	}) {
		t.Setenv(name, value)
	}
	assert.Len(t, items[named](start(t, withTokens(), "-db", "postgresql://"), viewerToken, "/tenants/acme/clients"), 1)
}

// A cable relays connections to a database, unless it is cut.
type cable struct {
	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// newCable returns a cable, and the URL that leads through it.
func newCable(t *testing.T, config *pgx.ConnConfig) (*cable, string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := new(cable)
	t.Cleanup(func() { c.setCut(true); assert.NoError(t, listener.Close()) })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			c.relay(near, config)
		}
	}()
	through := url.URL{Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: listener.Addr().String(), Path: config.Database}
	return c, through.String()
}

func (c *cable) relay(near net.Conn, config *pgx.ConnConfig) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.cut {
		network, address := pgconn.NetworkAddress(config.Host, config.Port)
		if far, err := net.Dial(network, address); err == nil {
			c.conns = append(c.conns, near, far)
			pump := func(to, from net.Conn) { _, _ = io.Copy(to, from); _ = to.Close() }
			go pump(near, far)
			go pump(far, near)
			return
		}
	}
	_ = near.Close()
}

func (c *cable) setCut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = cut
	for _, conn := range c.conns {
		_ = conn.Close()
	}
	c.conns = nil
}

func TestAnOutageFailsReadinessButNotHealthAndTellsNoPassword(t *testing.T) {
	config, err := pgx.ParseConfig(pgtest.URL(t))
	require.NoError(t, err)
	config.Password = cmp.Or(config.Password, "hunter2") // A server that wants none ignores it.
	cable, db := newCable(t, config)
	server := start(t, withTokens(), "-db", db, "-config", project(t, newAPI(t, func() {})))
	key := server.newKey()

	cable.setCut(true)
	unready, refused := server.send("GET", "/readyz", ""), server.ping(key)
	assert.Equal(t, http.StatusServiceUnavailable, unready.status)
	assert.Equal(t, "the database does not answer\n", unready.body)
	assert.Equal(t, http.StatusServiceUnavailable, refused.status)
	assert.Equal(t, http.StatusOK, server.send("GET", "/healthz", "").status)
	assert.Equal(t, http.StatusOK, server.scrape(metricsToken).status)
	late := execute(t, withTokens(), "-listen", "127.0.0.1:0", "-db", db)
	assert.Equal(t, 1, late.code)

	cable.setCut(false)
	require.Eventually(t, func() bool { return server.send("GET", "/readyz", "").status == http.StatusOK }, patience, 10*time.Millisecond)
	require.Eventually(t, func() bool {
		return strings.Contains(server.ping(key).body, "pong")
	}, patience, 10*time.Millisecond)
	assert.Equal(t, 0, server.stop())
	assert.Contains(t, server.stderr.String(), "not ready")
	assert.NotContains(t, server.stdout.String()+server.stderr.String()+late.stderr.String()+refused.body, ":"+config.Password+"@")
}
