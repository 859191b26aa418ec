package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
)

func TestACommandLineIsSplitWithoutAShell(t *testing.T) {
	for line, want := range map[string][]string{
		`  a  b `:                       {"a", "b"},
		`a "b c" 'd "e"' f\ g ""`:       {"a", "b c", `d "e"`, "f g", ""},
		`--root="/My Files" "\"quoted"`: {"--root=/My Files", `"quoted`},
		`C:\bin\server.exe 'C:\docs\'`:  {`C:\bin\server.exe`, `C:\docs\`},
		`a $HOME; b | é *`:              {"a", "$HOME;", "b", "|", "é", "*"},
	} {
		got, err := splitWords(line)
		require.NoError(t, err, line)
		assert.Equal(t, want, got)
	}
}

func TestAMissingProgramStopsTheStart(t *testing.T) {
	c := execute(t, withTokens(), "-listen", "127.0.0.1:0", "-db", "memory", "-stdio", "files=TOKEN=hunter2 no-such-program /srv")
	assert.Equal(t, 1, c.code)
	assert.Contains(t, c.stderr.String(), `-stdio files: exec: "no-such-program"`)
	assert.NotContains(t, c.stderr.String(), "hunter2")
}

func TestTheStdioFlagsOfferCommands(t *testing.T) {
	const files = "files=MODE=a=b server --root=/srv"
	o, err := parseOptions([]string{"-stdio", files, "-stdio-secret-env", "files=DB_URL,DB_USER", "-stdio-tenants", "files=acme"}, environment{})
	require.NoError(t, err)
	assert.Equal(t, map[string]mcpgov.Command{"files": {
		Path: "server", Args: []string{"--root=/srv"}, Env: []string{"MODE=a=b"},
		SecretEnv: []string{"DB_URL", "DB_USER"}, Tenants: []string{"acme"}, IdleTimeout: 15 * time.Minute,
	}}, o.commands)

	for want, args := range map[string][]string{
		"needs a name and a command": {"-stdio", "server --token=hunter2"},
		"a quote is not closed":      {"-stdio", "files=server 'hunter2"},
		"names no program":           {"-stdio", "files=TOKEN=hunter2"},
		"given twice":                {"-stdio", files, "-stdio", files},
		"there is no -stdio other":   {"-stdio", files, "-stdio-tenants", "other=acme"},
		"more than zero":             {"-max-processes", "0"},
	} {
		_, err := parseOptions(args, environment{})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
