package catalog

import api "loghealth.dev/loghealth/api/v1alpha1"

var controllerDown = Kind{
	Type: api.ControllerDown, Condition: api.ControllersHealthy,
	statement: is("%s", "down"),
}

var componentCauses = map[api.Cause]phrase{}

var componentLinks = map[api.LinkReason]link{}
