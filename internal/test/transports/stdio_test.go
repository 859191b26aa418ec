package transports_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/payloadlog"
	"github.com/mcpgov/mcpgov/portal/manifest"
	"github.com/mcpgov/mcpgov/registry/access"
	"github.com/mcpgov/mcpgov/registry/problem"
	"github.com/mcpgov/mcpgov/store/memory"
	"github.com/mcpgov/mcpgov/toolset"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

func TestCallersShareNoProcessUnlessTheTargetSaysSo(t *testing.T) {
	t.Parallel()
	d := newDesk(t).withCommand()
	other := d.Holding(access.Claims{})
	first := count(d.Client)
	assert.Equal(t, state{PID: first.PID, Count: 2}, count(d.Client))
	assert.Equal(t, 1, count(other).Count)

	fixture.Edit(t, d.Config.Targets(), "desk", func(target *mapping.Target) { target.Shared = true })
	isToldOfLoss(d.Client)
	isToldOfLoss(other)
	shared := count(d.Client)
	assert.Equal(t, state{PID: shared.PID, Count: 2}, count(other))

	d.publish(mapping.Target{Name: "annex", Command: "desk", Shared: true}, mapping.AuthProfile{Type: mapping.Env, Env: map[string]string{"DESK_TOKEN": "desk"}})
	assert.Equal(t, 1, results[state](d.Client, "annex-count", `{}`).Count, "another target")

	exported, err := manifest.Export(t.Context(), d.Gateway, fixture.Platform, fixture.Tenant)
	require.NoError(t, err)
	exported.Tenant = "globex"
	_, err = manifest.Apply(t.Context(), d.Gateway, fixture.Platform, exported, manifest.Options{})
	require.NoError(t, err)
	abroad, err := d.Call(t.Context(), access.Caller{Tenant: "globex", Client: "helpdesk"}, mcpgov.Request{Tool: "desk-count"})
	require.NoError(t, err)
	assert.Regexp(t, `(?i)"count":1\b`, string(abroad.Structured), "another tenant")
}

func TestAProcessThatKnowsNoHandshakeIsStillOneCallers(t *testing.T) {
	t.Parallel()
	d := newDesk(t, func(_ *mcpgov.Options, c *mcpgov.Command) { c.Env[0] = role + "=stateless" }).withCommand()
	assert.Equal(t, []state{{Count: 1}, {Count: 1}, {Count: 2}}, []state{count(d.Client), count(d.Holding(access.Claims{})), count(d.Client)})
}

func TestAProcessGetsAMinimalEnvironmentAndItsProfilesSecrets(t *testing.T) {
	t.Setenv("MCPGOV_MASTER_KEY", "the gateway's own")
	d := newDesk(t).withCommand()
	env := results[map[string][]string](d.Client, "desk-env", `{"text":"`+firstSecret+`"}`)
	assert.Equal(t, []string{"DESK_TOKEN"}, env["holders"])
	assert.Contains(t, env["names"], "PATH")
	assert.Subset(t, []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR", "TEMP", "DESK_TOKEN", "GORACE", role}, env["names"])

	d.secret.Store("second-words-of-the-desk")
	isToldOfLoss(d.Client)
	assert.Equal(t, []string{"DESK_TOKEN"}, results[map[string][]string](d.Client, "desk-env", `{"text":"second-words-of-the-desk"}`)["holders"])

	d.publish(mapping.Target{Name: "twin", Command: "twin"}, mapping.AuthProfile{Type: mapping.Bearer, Secret: "desk"})
	assert.Equal(t, []string{"MCP_AUTH_TOKEN"}, results[map[string][]string](d.Client, "twin-env", `{"text":"second-words-of-the-desk"}`)["holders"])

	require.NoError(t, d.Close(t.Context()))
	assert.Contains(t, d.Log.String(), `command=desk stderr="Signing in with [`)
	assert.Contains(t, d.Log.String(), `stdout="Starting up..."`)
	assert.NotContains(t, d.Log.String(), "words-of-the-desk")
}

func TestNoAdminCanChooseWhatRuns(t *testing.T) {
	t.Parallel()
	d := newDesk(t, func(_ *mcpgov.Options, c *mcpgov.Command) { c.Env = append(c.Env, "HOSTS_KEY=set") }).withCommand()
	for want, target := range map[string]mapping.Target{
		`offers no command "node"`:   {Command: "node"},
		`offers no command "theirs"`: {Command: "theirs"},
		"not a command line":         {Command: "desk --root /"},
		"give only one":              {Command: "desk", URL: d.CRM.URL},
		"only for a target with":     {URL: d.CRM.URL, Shared: true},
	} {
		target.Name = "new"
		_, err := d.Config.Targets().Put(t.Context(), target)
		assert.ErrorContains(t, err, want)
	}
	_, err := d.DiscoverAt(t.Context(), fixture.Platform, fixture.Tenant, mapping.Target{Name: "new", Command: "theirs"}, nil)
	require.ErrorContains(t, err, `offers no command "theirs"`)

	for _, variable := range []string{"PATH", "HOME", "LD_PRELOAD", "NODE_OPTIONS", "PYTHONPATH", "npm_config_registry", "GIT_CONFIG_KEY_0", "HOSTS_KEY"} {
		profile := mapping.AuthProfile{Name: "new", Type: mapping.Env, Env: map[string]string{variable: "desk"}, Targets: []string{"desk"}}
		_, err := d.Config.AuthProfiles().Put(t.Context(), profile)
		require.ErrorContains(t, err, "no secret may fill "+variable)
		_, err = d.DiscoverAt(t.Context(), fixture.Platform, fixture.Tenant, mapping.Target{Name: "desk", Command: "desk"}, &profile)
		require.ErrorContains(t, err, "no secret may fill "+variable)
	}
}

func TestTheHostCanListTheVariablesThatSecretsMayFill(t *testing.T) {
	t.Parallel()
	d := newDesk(t, func(_ *mcpgov.Options, c *mcpgov.Command) { c.SecretEnv = []string{"DESK_URL"} })
	d.publish(mapping.Target{Name: "desk", Command: "desk"}, mapping.AuthProfile{Type: mapping.Env, Env: map[string]string{"DESK_URL": "desk"}})
	_, err := d.Config.AuthProfiles().Put(t.Context(), mapping.AuthProfile{Name: "new", Type: mapping.Bearer, Secret: "desk", Targets: []string{"desk"}})
	assert.ErrorContains(t, err, `lists only ["DESK_URL"]`)
}

func TestWhatIsForHTTPDoesNotGoWithACommand(t *testing.T) {
	t.Parallel()
	d := newDesk(t).withCommand()
	_, err := d.Config.AuthProfiles().Put(t.Context(), mapping.AuthProfile{
		Name: "new", Type: mapping.TokenExchange, Secret: "desk", ClientID: "c", TokenURL: d.CRM.URL, Targets: []string{"desk"},
	})
	require.ErrorContains(t, err, "is for HTTP")
	_, err = d.Config.AuthProfiles().Put(t.Context(), mapping.AuthProfile{Name: "new", Type: mapping.Env, Env: map[string]string{"A_KEY": "a"}, Targets: []string{"crm"}})
	require.ErrorContains(t, err, "is for a command")

	rest := fixture.CRMToolset("new", toolset.AllEndpoints)
	rest.Mappings[0].Target = "desk"
	_, err = d.Config.Toolsets().Put(t.Context(), rest)
	require.ErrorContains(t, err, "is not that of an MCP server")

	fixture.Put(t, d.Config.Targets(), mapping.Target{Name: "crm", Command: "desk"})
	assert.Contains(t, d.Fails("support-list", `{}`).Message, "misconfigured")
}

func TestInvalidCommandsAreRefused(t *testing.T) {
	t.Parallel()
	_, err := mcpgov.New(mcpgov.Options{Store: memory.New(), MaxProcesses: -1, Commands: map[string]mcpgov.Command{"a b": {Env: []string{"=1"}, IdleTimeout: -1}}})
	var problems problem.List
	require.ErrorAs(t, err, &problems)
	assert.Equal(t, []string{"MaxProcesses", "Commands.a b", "Commands.a b.Path", "Commands.a b.Env", "Commands.a b.IdleTimeout"}, fixture.Failure{Faults: problems}.Paths())
}

func TestAProcessThatCrashesIsStartedAgainOnceTheModelIsTold(t *testing.T) {
	t.Parallel()
	d := newDesk(t).withCommand()
	count(d.Client)
	assert.Contains(t, d.Fails("desk-crash", `{}`).Message, "may have acted")
	assert.Eventually(t, func() bool { return strings.Contains(d.Log.String(), "exit status 3") }, fixture.Patience, time.Millisecond)
	isToldOfLoss(d.Client)
	assert.Equal(t, 1, count(d.Client).Count)
}

func TestACommandThatCannotRunFailsWithoutShowingItsPath(t *testing.T) {
	t.Parallel()
	d := newDesk(t).withCommand()
	d.options.Commands = map[string]mcpgov.Command{"desk": {Path: "/no/such/program"}}
	broken := fixture.NewReplica(t, d.options)
	failure := broken.Connect(d.Secret).Fails("desk-count", `{}`)
	assert.Equal(t, "The call failed: the server could not be started.", failure.Message)
	assert.NotContains(t, failure.Text, "/no/such")
	assert.Contains(t, broken.Log.String(), "/no/such/program")
}

func TestAnAnswerThatIsTooLargeCostsNoState(t *testing.T) {
	t.Parallel()
	d := newDesk(t, func(o *mcpgov.Options, _ *mcpgov.Command) { o.MaxResponseBytes = 1 << 16 }).withCommand()
	count(d.Client)
	assert.Contains(t, d.Fails("desk-flood", `{}`).Message, "larger than the limit of 65536 bytes")
	assert.Equal(t, 2, count(d.Client).Count)
}

func TestAnAnswerThatIsLargerThanTheMemoryBudgetStillPasses(t *testing.T) {
	t.Parallel()
	d := newDesk(t, func(o *mcpgov.Options, _ *mcpgov.Command) { o.MemoryBudget = 1 << 20 }).withCommand()
	for range 3 {
		assert.Len(t, results[map[string]string](d.Client, "desk-flood", `{}`)["text"], 1<<20)
	}
}

func TestACallerReachesItsProcessFromAnyReplica(t *testing.T) {
	t.Parallel()
	d := newDesk(t, func(o *mcpgov.Options, _ *mcpgov.Command) { o.Cipher = fixture.Cipher(t, "key") }).withCommand()
	far := fixture.NewReplica(t, d.options).Connect(d.Secret)
	first := count(d.Client)
	for i, c := range []fixture.Client{far, d.Client, far} {
		assert.Equal(t, state{PID: first.PID, Count: i + 2}, count(c))
	}

	require.NoError(t, d.Close(t.Context()))
	isToldOfLoss(far)
	assert.Equal(t, 1, count(far).Count)
}

func TestAQuarantineCoversTheCommandUnderAnyTarget(t *testing.T) {
	t.Parallel()
	d := newDesk(t).withCommand()
	d.Quarantine(d.ToolID("desk-count"))
	d.publish(mapping.Target{Name: "again", Command: "desk"}, mapping.AuthProfile{})
	d.publish(mapping.Target{Name: "twin", Command: "twin"}, mapping.AuthProfile{})
	assert.False(t, slices.Contains(d.Names(), "again-count"))
	d.Succeeds("again-env", `{}`)
	d.Succeeds("twin-count", `{}`)

	run := d.DryRunAs(fixture.Helpdesk, "desk-env", `{}`)
	require.Equal(t, payloadlog.OutcomeOK, run.Outcome)
	assert.Equal(t, "stdio:desk", run.Request.URL)
}
