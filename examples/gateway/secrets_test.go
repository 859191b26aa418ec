package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/pgtest"
	"github.com/mcpgov/mcpgov/store/masterkey"
)

// guardedProject is [project] with a target that wants the secret crm-token, and
// answers with it in upper case, which is not redacted.
func guardedProject(t *testing.T) string {
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "I got "+strings.ToUpper(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))
	}))
	t.Cleanup(target.Close)
	file := project(t, target.URL)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return write(t, file, strings.Replace(string(text), "include:", "auth: crm, include:", 1)+
		"authProfiles: [{name: crm, type: bearer, secret: crm-token, targets: [crm]}]\n")
}

func (c *command) setSecret(value string) answer {
	return c.api(adminToken, "PUT", "/tenants/acme/secrets/crm-token", `{"value": "`+value+`"}`)
}

func (c *command) pinged() string {
	return roundTrip(c.toolCall("acme", c.newKey(), "support-ping", `{}`)).body
}

func withKeys(key string, others ...string) variables {
	env := withTokens()
	env[masterKeyVariable], env[otherKeysVariable] = key, strings.Join(others, " ")
	return env
}

func TestTheGeneratedKeyIsKeptAndCanBeRotated(t *testing.T) {
	t.Parallel()
	db := filepath.Join(t.TempDir(), "gateway.db")
	first := start(t, withTokens(), "-db", db, "-config", guardedProject(t))
	assert.Contains(t, first.stderr.String(), "MCPGOV_SECRET_ACME__CRM_TOKEN is not set")
	require.Equal(t, http.StatusOK, first.setSecret("quince-jelly").status)
	first.stop()

	info, err := os.Stat(db + ".key")
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	files, _ := filepath.Glob(db + "*")
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.NotContains(t, string(content), "quince-jelly", file)
	}
	assert.Contains(t, start(t, withTokens(), "-db", db).pinged(), "I got QUINCE-JELLY")

	oldKey, err := os.ReadFile(db + ".key")
	require.NoError(t, err)
	assert.NotContains(t, first.stdout.String()+first.stderr.String(), strings.TrimSpace(string(oldKey)))
	newKey := masterkey.Generate()
	rotated := start(t, withKeys(newKey), "-db", db)
	assert.Contains(t, rotated.pinged(), "cannot decrypt it")
	tooSoon := execute(t, withTokens(), "reencrypt", "-url", rotated.url)
	assert.Equal(t, 1, tooSoon.code)
	assert.Contains(t, tooSoon.stderr.String(), otherKeysVariable)

	both := start(t, withKeys(newKey, string(oldKey)), "-db", db)
	done := execute(t, withTokens(), "reencrypt", "-url", both.url)
	assert.Zero(t, done.code, done.stderr.String())
	assert.Equal(t, "acme: 1 encrypted again, 0 already under this key, 0 unreadable\n", done.stdout.String())
	assert.Contains(t, rotated.pinged(), "I got QUINCE-JELLY")
}

func TestProcessesThatStartTogetherGetOneKey(t *testing.T) {
	t.Parallel()
	dir, keys := t.TempDir(), make([]string, 16)
	var starting sync.WaitGroup
	for i := range keys {
		starting.Go(func() {
			var err error
			keys[i], err = keyFile(filepath.Join(dir, "db.key"), newLogger(io.Discard, false))
			assert.NoError(t, err)
		})
	}
	starting.Wait()
	for _, key := range keys {
		assert.Equal(t, keys[0], key)
		assert.GreaterOrEqual(t, len(key), masterkey.MinLength)
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestAnUnusableKeyStopsTheStartAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	db, good := filepath.Join(t.TempDir(), "gateway.db"), masterkey.Generate()
	write(t, db+".key", "quince")
	for want, env := range map[string]variables{
		masterKeyVariable + ": ": withKeys("quince"), otherKeysVariable + ": ": withKeys(good, "quince"),
		"holds one key": withKeys(good + " quince"), db + ".key: ": withTokens(),
	} {
		c := execute(t, env, "-listen", "127.0.0.1:0", "-db", db)
		assert.Equal(t, 1, c.code)
		assert.Contains(t, c.stderr.String(), want)
		assert.NotContains(t, c.stderr.String(), "quince")
	}
}

func TestOnPostgreSQLWithoutAKeyItStartsAndSaysWhatIsOff(t *testing.T) {
	t.Parallel()
	c := start(t, withTokens(), "-db", pgtest.URL(t))
	assert.Contains(t, c.stderr.String(), masterKeyVariable+" is not set: until it is, secrets cannot be stored")
	refused := c.setSecret("quince-jelly")
	assert.Equal(t, http.StatusUnprocessableEntity, refused.status)
	assert.Contains(t, refused.body, "master key")
}

func TestASecretsFileIsReadWhenItIsUsed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c := start(t, withTokens(), "-db", inMemory, "-secrets-dir", dir, "-config", guardedProject(t))
	assert.Contains(t, c.stderr.String(), "acme/crm-token of -secrets-dir is missing")
	c.setSecret("stored")
	assert.Contains(t, c.pinged(), "I got STORED")

	// Kubernetes replaces a mounted secret by moving a link.
	mount := filepath.Join(dir, "acme")
	require.NoError(t, os.Mkdir(mount, 0o700))
	require.NoError(t, os.Symlink("..data/crm-token", filepath.Join(mount, "crm-token")))
	for _, value := range []string{"first", "second"} {
		write(t, filepath.Join(mount, ".."+value, "crm-token"), value+"\n")
		require.NoError(t, os.Symlink(".."+value, filepath.Join(mount, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(mount, "..data_tmp"), filepath.Join(mount, "..data")))
		assert.Contains(t, c.pinged(), "I got "+strings.ToUpper(value))
	}

	require.NoError(t, os.Remove(filepath.Join(mount, "crm-token")))
	require.NoError(t, os.Mkdir(filepath.Join(mount, "crm-token"), 0o700))
	assert.Contains(t, c.pinged(), "credential is not available", "a file that cannot be read is not one that is missing")
}

func TestNoNameLeavesTheSecretsFolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "outside"), "quince")
	write(t, filepath.Join(dir, "secrets", "globex", "token"), "quince")
	source, err := newSecretSource(filepath.Join(dir, "secrets"))
	require.NoError(t, err)
	for tenant, name := range map[string]string{"..": "outside", "acme": "../globex/token"} {
		value, err := source(t.Context(), tenant, name)
		assert.Error(t, err)
		assert.Empty(t, value)
	}
	_, err = newSecretSource(filepath.Join(dir, "mistyped"))
	assert.ErrorContains(t, err, "-secrets-dir")
}

func TestAMalformedSecretIsNotQuoted(t *testing.T) {
	t.Parallel()
	c := start(t, withTokens(), "-db", inMemory)
	for _, body := range []string{`quince`, `{"quince": 1}`, `{"value": ["quince"]}`, `{"value": "quince`} {
		a := c.api(adminToken, "PUT", "/tenants/acme/secrets/crm-token", body)
		assert.Equal(t, http.StatusUnprocessableEntity, a.status)
		assert.NotContains(t, a.body+c.stderr.String(), "quince")
	}
}
