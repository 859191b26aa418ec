package main

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/registry/access"
)

func TestAGuessableTokenStopsTheStartAndIsNotPrinted(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{"MCPGOV_ADMIN_TOKEN", "MCPGOV_SECURITY_TOKEN", "MCPGOV_VIEWER_TOKEN", "MCPGOV_APPROVER_TOKEN", "MCPGOV_METRICS_TOKEN"} {
		for _, guessable := range []string{
			"7", "hunter2", "k3J9x0Qm2Lp8Zr5", "      hunter2      ", "ééééñññüüüööä", strings.Repeat("a", 64), "abababababababababab", "admin-admin-admin",
			"aaaaaaaabbbbbbbbcccccccc", "00000000-0000-0000-0000-000000000000", "12345678901234567", "0123456789abcdef", "ZYXWVUTSRQPONMLKJ",
			"0123456789abcdef0123456789abcdef", "abcdefghijklmnopqrstuvwxyz0123456789", "qwertyuiopasdfghjkl", "Password12345678!",
			"password1234567890123456", "change-me-in-production", "correct horse battery staple", "<your-admin-token-here>", "${MCPGOV_APPROVER_TOKEN}",
		} {
			failed := execute(t, variables{variable: guessable}, "-listen", "127.0.0.1:0", "-db", "memory")
			assert.Equal(t, 1, failed.code, guessable)
			assert.Regexp(t, variable+" could be guessed: .*openssl rand", failed.stderr.String(), guessable)
			assert.NotContains(t, failed.stderr.String()+failed.stdout.String(), strings.TrimSpace(guessable))
		}
	}
}

func TestOrdinaryTokensAreNotTakenForGuessable(t *testing.T) {
	t.Parallel()
	ordinary := []string{
		adminToken, securityToken, "admin-token-0123456789abcdef", "admin-0123456789abcdef", "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d",
		"password-k3J9x0Qm2Lp8Zr5w", "plum otter canyon violin", "!@#)(*&^%$-+=[]{}",
	}
	random := rand.NewChaCha8([32]byte{1})
	for range 2000 {
		var data [12]byte
		_, _ = random.Read(data[:])
		ordinary = append(ordinary, hex.EncodeToString(data[:8]), base64.StdEncoding.EncodeToString(data[:]))
	}
	for _, token := range ordinary {
		require.NoError(t, checkGuessable(token), token)
	}
}

func TestWrongTokensAreLoggedAndCountedAtEveryRoute(t *testing.T) {
	t.Parallel()
	const guess = "not-the-right-words"
	server := start(t, withTokens(), "-db", "memory")
	for name, status := range map[string]int{
		"API": server.api(guess, "GET", "/tenants", "").status, "cookie, which is compared with no token": server.statusWith(adminToken),
		"form": server.signIn(guess, "").status, "metrics": server.scrape(guess).status,
		"API, with a JWT and no issuer": server.api("a.b.c", "GET", "/tenants", "").status,
		"API without one":               server.send("GET", "/admin/api/v1/tenants", "").status, "metrics without one": server.send("GET", "/metrics", "").status,
	} {
		assert.Equal(t, http.StatusUnauthorized, status, name)
	}
	assert.Equal(t, http.StatusOK, server.api(adminToken, "GET", "/tenants", "").status)

	metrics, log := server.scrape(metricsToken).body, server.stderr.String()
	for route, n := range map[string]int{"/admin/": 2, "/admin/sign-in": 1, "/metrics": 1} {
		assert.Contains(t, metrics, fmt.Sprintf("mcpgov_auth_failures_total{route=%q} %d\n", route, n))
		assert.Contains(t, log, `level=WARN msg="refused a wrong token" route=`+route+" from=127.0.0.1:")
	}
	assert.NotContains(t, metrics+log, guess)
}

func TestAFloodOfWrongTokensIsSlowedWithinBoundsAndTheRightOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log output
		admins := administrators{
			tokens:  tokens{{role: access.Admin, secret: adminToken}},
			guesses: newGuesses(prometheus.NewCounter(prometheus.CounterOpts{Name: "n"}), slog.New(slog.NewTextHandler(&log, nil))),
		}
		present := func(ctx context.Context, token string) (time.Duration, error) {
			r := httptest.NewRequestWithContext(ctx, "GET", portalPath, nil)
			r.Header.Set("Authorization", "Bearer "+token)
			began := time.Now()
			_, err := admins.actor(r)
			return time.Since(began), err
		}
		waits := func(token string) time.Duration {
			took, err := present(t.Context(), token)
			assert.Equal(t, token != adminToken, errors.Is(err, mcpgov.ErrUnauthenticated))
			return took
		}
		assert.Equal(t, guessDelay, waits("wrong"))
		assert.Equal(t, 2*guessDelay, waits("wrong"))

		var waiting atomic.Int64
		flood, hangUp := context.WithCancel(t.Context())
		for range 4 * maxHeldGuesses {
			waiting.Add(1)
			go func() {
				_, _ = present(flood, "wrong")
				waiting.Add(-1)
			}()
		}
		synctest.Wait()
		assert.EqualValues(t, maxHeldGuesses, waiting.Load())
		assert.Zero(t, waits(adminToken))
		assert.Equal(t, 12, strings.Count(log.String(), "\n"))
		hangUp()
		synctest.Wait()
		assert.Zero(t, waiting.Load())
		assert.Equal(t, maxGuessDelay, waits("wrong"))

		time.Sleep(guessWindow)
		assert.Equal(t, guessDelay, waits("wrong"))
		assert.Equal(t, 13, strings.Count(log.String(), "\n"))
	})
}

func TestTwoRolesCannotShareAToken(t *testing.T) {
	_, _, err := readTokens(func(string) string { return adminToken })
	assert.ErrorContains(t, err, "give each a token of its own")
}
