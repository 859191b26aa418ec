package web

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
)

var (
	// pathStep is a setting, and perhaps an item of it.
	pathStep = regexp.MustCompile(`^([a-z][a-zA-Z]*)(?:\[([^\]]+)\])?(?:\.|$)`)
	// endpointStep finds the end of an endpoint's key, which may have dots in it, by the setting that follows.
	endpointStep = regexp.MustCompile(`^(?:overrides|endpoints)\.(.+?)(?:\.((?:name|title|description|keywords|discovery|policy|auth|payloadLog|` +
		`rateLimit|resultLimit|request|response|keep|hints|provenance)(?:[.\[].*)?))?$`)
	// fieldStep is a setting whose keys are an API's or a person's own words.
	fieldStep = regexp.MustCompile(`^(request|response|headers|soapHeaders|claims|env|files)\.(.+)$`)
	hump      = regexp.MustCompile(`[A-Z]`)
	// changedSetting is a plan's detail that begins with a path.
	changedSetting = regexp.MustCompile(`^([a-z][a-zA-Z]*(?:[.\[].*?)?): ([+-].*|changed|reordered|.* → .*)$`)
)

// place words the path of a setting as the pages do: mappings[crm].include is "Mapping crm › Endpoints".
// What it does not know stays as it is.
func place(path string) string {
	var steps []string
	for path != "" {
		if m := endpointStep.FindStringSubmatch(path); m != nil {
			steps, path = append(steps, "Endpoint "+m[1]), m[2]
		} else if m := fieldStep.FindStringSubmatch(path); m != nil {
			steps, path = append(steps, settingLabel(m[1]), m[2]), ""
		} else if m := pathStep.FindStringSubmatch(path); m != nil {
			steps, path = append(steps, itemLabel(m[1], m[2])), path[len(m[0]):]
		} else {
			steps, path = append(steps, path), ""
		}
	}
	return strings.Join(steps, " › ")
}

// itemLabel names a setting, or its item with a name or an index.
func itemLabel(setting, item string) string {
	if item == "" {
		return settingLabel(setting)
	}
	if index, err := strconv.Atoi(item); err == nil && setting != "mappings" && setting != "clients" {
		item = "no. " + strconv.Itoa(index+1)
	}
	return strings.TrimSuffix(settingLabel(setting), "s") + " " + item
}

func settingLabel(setting string) string {
	known := map[string]string{
		"include": "Endpoints", "auth": "Auth profile", "when": "Condition", "env": "Environment", "url": "URL", "tls": "TLS",
		"authUrl": "Authorization URL", "tokenUrl": "Token URL", "clientId": "Client ID", "soapHeaders": "SOAP headers",
	}
	return cmp.Or(known[setting], sentence(strings.ToLower(hump.ReplaceAllString(setting, " $0"))))
}

// withPlace words the path that a plan's detail begins with, if it does.
func withPlace(detail string) string {
	if m := changedSetting.FindStringSubmatch(detail); m != nil {
		return place(m[1]) + ": " + m[2]
	}
	return detail
}
