package names

import (
	"errors"
	"regexp"
)

var randomRun = regexp.MustCompile(`[0-9a-f]{24}|[0-9a-f]{8}(-[0-9a-f]{4}){3}`)

// Secret checks the name of a secret. It never repeats the name: what people put there by
// mistake is the secret itself.
func Secret(name string) error {
	if Slug(name) != nil || randomRun.MatchString(name) {
		return errors.New("must be the name of a secret and not its value: lower-case words joined by hyphens, as in crm-token")
	}
	return nil
}
