package scrub

import (
	"net/url"
	"regexp"
	"slices"
)

// minURLPart is the length from which a part of a URL is taken for a hidden value that it
// equals. A shorter one is as likely a coincidence, such as the ID 1 beside a fixed 1.
const minURLPart = 4

var urlPart = regexp.MustCompile(`[^/?&=#;]+`)

// URL masks the segments and the parameters that are hidden values, or all of a URL if
// it cannot know them all.
func (r Fields) URL(text string) string {
	s := scrubber{Fields: r}
	if !s.collectStated(len(r.Hidden) > 0) {
		return mask
	}
	return urlPart.ReplaceAllStringFunc(text, func(part string) string {
		for _, unescape := range [...]func(string) (string, error){url.PathUnescape, url.QueryUnescape} {
			if value, err := unescape(part); err == nil && len(value) >= minURLPart && slices.Contains(s.values, Rename{From: value, To: mask}) {
				return mask
			}
		}
		return part
	})
}
