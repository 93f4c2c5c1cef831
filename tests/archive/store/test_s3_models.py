"""The S3 client's trimmed descriptions of AWS must give the same answers as the full ones."""

import botocore.session
import pytest

from jobtape_archive.store.backends.s3_models import ModelFiles


def described(service, region, *, trimmed):
    session = botocore.session.Session()
    if trimmed:
        session.get_component("data_loader").file_loader = ModelFiles()
    client = session.create_client(
        service, region, aws_access_key_id="made-up", aws_secret_access_key="made-up"
    )
    model = client.meta.service_model
    shapes = {name: model.shape_for(name).serialization for name in model.shape_names}
    return client.meta.endpoint_url, client.meta.partition, model.operation_names, shapes


@pytest.mark.parametrize("service", ["s3", "sts", "sso"])
@pytest.mark.parametrize("region", ["eu-west-1", "cn-north-1", "auto"])
def test_clients_of_the_store_and_of_its_credentials_are_unchanged(service, region):
    assert described(service, region, trimmed=True) == described(service, region, trimmed=False)
