# SPDX-License-Identifier: Apache-2.0
"""The manifests for `kubectl apply`: install.yaml, one file for each optional controller, and the kustomize base."""

from .kinds import CONTROLLERS
from .sources import Files, Object, Sources, document, of_kind, set_image


def controller_objects(sources: Sources, controller: str) -> list[Object]:
    return sources.objects("crds", controller) + sources.objects("rbac", controller)


def files(sources: Sources) -> Files:
    common = sources.common()
    set_image(of_kind(common, "Deployment")[0], sources.image)
    first = ("Namespace", "ServiceAccount")
    everything = (of_kind(common, *first) + controller_objects(sources, "mysql")
                  + [item for item in common if item["kind"] not in first])

    return {
        "deploy/install.yaml": document(*everything),
        **{f"deploy/{name}.yaml": document(*controller_objects(sources, name)) for name in CONTROLLERS[1:]},
        "deploy/kustomization.yaml": document({
            "apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization",
            "resources": ["install.yaml"], "configurations": ["kustomize-images.yaml"]}),
        # An overlay's `images` then also changes the image that members take their agent from.
        "deploy/kustomize-images.yaml": document({
            "images": [{"kind": "Deployment", "path": "spec/template/spec/containers[]/env[]/value"}]}),
    }
