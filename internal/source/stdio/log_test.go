package stdio

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func logged(c Command, secrets map[string]string, stderr string) string {
	var out strings.Builder
	newProcessLog(c, Launch{Secrets: secrets, Logger: slog.New(slog.NewTextHandler(&out, nil))}).copy(strings.NewReader(stderr))
	return out.String()
}

func TestNoPartOfASecretIsLogged(t *testing.T) {
	const key, hosts = "plain-first-half\nplain-second-half", "plain-of-the-host"
	log := logged(Command{Env: []string{"HOSTS_KEY=" + hosts, "MODE=verbose"}}, map[string]string{"A_KEY": key}, strings.Join([]string{
		"using " + key, hosts + " is verbose", strings.Repeat("a", maxShownBytes-8) + hosts, strings.Repeat("b", maxLineBytes-8) + hosts,
	}, "\n"))
	assert.Contains(t, log, "using")
	assert.Contains(t, log, "is verbose")
	assert.NotContains(t, log, "plain")
}

func TestAFloodOfLinesIsCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := logged(Command{}, nil, strings.Repeat("again\n", linesAtOnce+50))
		assert.Equal(t, linesAtOnce, strings.Count(log, "again"))
		assert.Contains(t, log, "lines=50")
	})
}
