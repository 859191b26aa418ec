// Package schema brings a SQL back end's tables up to date.
package schema

import (
	"context"
	"fmt"

	"github.com/pressly/goose/v3"
)

// Upgrade applies what is pending. Another process may be doing the same, so a
// failure counts only if the version has not moved.
func Upgrade(ctx context.Context, p *goose.Provider) error {
	var failure error
	for previous := int64(-1); ; {
		current, known, err := p.GetVersions(ctx)
		switch {
		case err != nil:
			return fmt.Errorf("read the schema version: %w", err)
		case current > known:
			return fmt.Errorf("the database has schema version %d, but this release of mcpgov knows only up to %d; upgrade mcpgov", current, known)
		case current == known:
			return nil
		case current == previous:
			return fmt.Errorf("migrate from schema version %d: %w", current, failure)
		}
		previous = current
		_, failure = p.Up(ctx)
	}
}
