package stdio

import (
	"bufio"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/mcpgov/mcpgov/internal/source/duplex"
	"github.com/mcpgov/mcpgov/payloadlog"
)

const (
	// A line is redacted whole and then cut to maxShownBytes. One over maxLineBytes is left out.
	maxShownBytes, maxLineBytes = 2 << 10, 64 << 10
	linesPerSecond, linesAtOnce = 10, 200
	// minSecretLine is the length from which one line of a secret, such as a key in PEM form, gives something away.
	minSecretLine = 8
)

// A processLog takes what a process writes besides messages.
type processLog struct {
	*slog.Logger
	redactor payloadlog.Redactor
	allowed  *rate.Limiter
	dropped  atomic.Int64
}

func newProcessLog(c Command, l Launch) *processLog {
	var values []string
	add := func(secret string) {
		values = append(values, secret)
		for line := range strings.Lines(secret) {
			if line = strings.TrimSpace(line); len(line) >= minSecretLine {
				values = append(values, line)
			}
		}
	}
	for _, secret := range l.Secrets {
		add(secret)
	}
	for _, pair := range c.Env {
		if variable, value, _ := strings.Cut(pair, "="); credentialName.MatchString(variable) || l.Redactor.Secret(variable) {
			add(value)
		}
	}
	return &processLog{
		Logger:   l.Logger.With("tenant", l.Tenant, "target", l.Target, "command", l.Command),
		redactor: l.Redactor.With(payloadlog.Rules{Values: values}),
		allowed:  rate.NewLimiter(linesPerSecond, linesAtOnce),
	}
}

// copy logs a process's standard error, to its end.
func (l *processLog) copy(stderr io.Reader) {
	lines := bufio.NewReader(stderr)
	for {
		line, err := duplex.ReadLine(lines, maxLineBytes, duplex.Unbudgeted)
		if _, tooLarge := errors.AsType[*duplex.TooLargeError](err); tooLarge {
			l.dropped.Add(1)
		} else if err != nil {
			l.reportDropped()
			return
		}
		l.line("stderr", line)
	}
}

func (l *processLog) line(stream string, line []byte) {
	switch {
	case len(line) == 0:
	case len(line) > maxLineBytes || !l.allowed.Allow():
		l.dropped.Add(1)
	default:
		l.reportDropped()
		l.Info("mcpgov: a command's process wrote", stream, l.redactor.Capture(line, maxShownBytes).Text)
	}
}

func (l *processLog) reportDropped() {
	if n := l.dropped.Swap(0); n > 0 {
		l.Info("mcpgov: a command's process wrote more than is logged", "lines", n)
	}
}
